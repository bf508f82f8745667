using UnityEngine;

namespace EyetrackVR
{
    /// <summary>Where the head is in the world, at a time on Pupil's clock.</summary>
    public struct HeadPose
    {
        public readonly double TimeS;
        public readonly Vector3 Position;
        public readonly Quaternion Rotation;

        /// <summary>World units to a real metre; 1 unless the player's rig is scaled.</summary>
        public readonly float Scale;

        public HeadPose(double timeS, Vector3 position, Quaternion rotation, float scale)
        {
            TimeS = timeS;
            Position = position;
            Rotation = rotation;
            Scale = scale;
        }
    }
}
