using System.Collections.Generic;
using System.Linq;
using UnityEngine;

namespace EyetrackVR
{
    /// <summary>Sends the poses of the head and of every GazeObject to Capture, which saves them in a running recording.</summary>
    [AddComponentMenu("eyetrack_vr/Scene Recorder")]
    public sealed class SceneRecorder : LinkedBehaviour
    {
        public const int MostObjects = 1000;
        const int FormatVersion = 1;
        const double MessageS = 0.5;

        [Tooltip("How often a moving object's pose is taken. The head's is taken on every frame.")]
        [Range(1, 144)]
        public float objectRateHz = 30;

        readonly List<object[]> headRows = new List<object[]>();
        readonly List<Track> tracks = new List<Track>();
        HeadPose first, last;
        double objectsTakenS;
        bool refusedObjects;

        protected override void Attach()
        {
            link.Rendering += Take;
            link.Flushing += Send;
        }

        protected override void Detach()
        {
            Send();
            link.Rendering -= Take;
            link.Flushing -= Send;
        }

        void Take(HeadPose head)
        {
            List<GazeObject> objects = Tagged();
            // An object exists for as long as messages name it, so a message ends when one comes or goes.
            if (head.TimeS - first.TimeS >= MessageS || head.TimeS <= last.TimeS || head.Scale != first.Scale || !Follows(objects))
                Send();
            if (headRows.Count == 0)
            {
                first = head;
                tracks.AddRange(objects.Select(tagged => new Track(tagged)));
            }
            bool due = headRows.Count == 0 || head.TimeS - objectsTakenS >= 0.9 / objectRateHz;
            if (due)
                objectsTakenS = head.TimeS;
            foreach (Track track in tracks)
                track.Take(head.TimeS, due);
            headRows.Add(Row(head.TimeS, head.Position, head.Rotation));
            last = head;
        }

        List<GazeObject> Tagged()
        {
            bool tooMany = GazeObject.Enabled.Count > MostObjects;
            if (tooMany && !refusedObjects)
                Debug.LogError($"{GazeObject.Enabled.Count} objects are tagged, and the limit is {MostObjects}. Only the head is recorded.", this);
            refusedObjects = tooMany;
            return tooMany ? new List<GazeObject>() : GazeObject.Enabled;
        }

        bool Follows(List<GazeObject> objects) =>
            objects.Count == tracks.Count && Enumerable.Range(0, tracks.Count).All(index => tracks[index].Follows(objects[index]));

        void Send()
        {
            if (headRows.Count == 0)
                return;
            link.Record("eyetrack_vr.scene", new Dictionary<string, object>
            {
                ["version"] = FormatVersion,
                ["head"] = headRows.ToArray(),
                ["head_scale"] = first.Scale,
                ["objects"] = tracks.Select(track => track.Finish()).ToArray(),
            });
            headRows.Clear();
            tracks.Clear();
        }

        static object[] Row(double timeS, Vector3 position, Quaternion rotation) =>
            new object[] { timeS, position.x, position.y, position.z, rotation.x, rotation.y, rotation.z, rotation.w };

        /// <summary>One object's poses in a message. While it rests, only the ends of the rest are kept.</summary>
        sealed class Track
        {
            readonly GazeObject tagged;
            readonly string label, chosenLabel;
            readonly GazeObject.Shape shape;
            readonly List<object[]> rows = new List<object[]>();
            Vector3 centre, size;
            Quaternion rotation;
            double timeS;
            bool written, moving;

            public Track(GazeObject tagged)
            {
                this.tagged = tagged;
                label = tagged.Label;
                chosenLabel = tagged.label;
                shape = tagged.shape;
            }

            public bool Follows(GazeObject other) => ReferenceEquals(other, tagged) && other.label == chosenLabel && other.shape == shape;

            public void Take(double nowS, bool due)
            {
                Vector3 newCentre = tagged.WorldCentre, newSize = tagged.WorldSize;
                Quaternion newRotation = tagged.transform.rotation;
                bool isFirst = rows.Count == 0;
                bool moved = !isFirst && !(newCentre.Equals(centre) && newSize.Equals(size) && newRotation.Equals(rotation));
                if (moved != moving)  // keeps the frame on which a move starts or ends, so that a jump stays a jump
                    Write();
                moving = moved;
                centre = newCentre;
                size = newSize;
                rotation = newRotation;
                timeS = nowS;
                written = false;
                if (isFirst || (moving && due))
                    Write();
            }

            public Dictionary<string, object> Finish()
            {
                Write();
                string shapeName = shape == GazeObject.Shape.Box ? "box" : "sphere";
                return new Dictionary<string, object> { ["name"] = label, ["shape"] = shapeName, ["poses"] = rows.ToArray() };
            }

            void Write()
            {
                if (!written)
                    rows.Add(Row(timeS, centre, rotation).Concat(new object[] { size.x, size.y, size.z }).ToArray());
                written = true;
            }
        }
    }
}
