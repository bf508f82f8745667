using System.Collections.Generic;
using UnityEngine;

namespace EyetrackVR
{
    /// <summary>Tags an object, so that SceneRecorder records its box or sphere while it is enabled.</summary>
    [AddComponentMenu("eyetrack_vr/Gaze Object")]
    public sealed class GazeObject : MonoBehaviour
    {
        public enum Shape { Box, Sphere }

        internal static readonly List<GazeObject> Enabled = new List<GazeObject>();

        [Tooltip("The name in the results. Empty means the object's name. Objects of one name count as one.")]
        public string label;

        public Shape shape;

        [Tooltip("Takes centre and size from the box or sphere collider, or else from the mesh, whenever it is enabled.")]
        public bool fitOnEnable = true;

        public Vector3 localCentre;

        public Vector3 localSize = Vector3.one;

        internal string Label => string.IsNullOrEmpty(label) ? name : label;

        internal Vector3 WorldCentre => transform.TransformPoint(localCentre);

        internal Vector3 WorldSize
        {
            get
            {
                Vector3 size = Vector3.Scale(localSize, transform.lossyScale);  // negative where it is mirrored
                return new Vector3(Mathf.Abs(size.x), Mathf.Abs(size.y), Mathf.Abs(size.z));
            }
        }

        void OnEnable()
        {
            if (fitOnEnable)
                Fit();
            Enabled.Add(this);
        }

        void OnDisable() => Enabled.Remove(this);

        void Fit()
        {
            var box = GetComponent<BoxCollider>();
            var sphere = GetComponent<SphereCollider>();
            var filter = GetComponent<MeshFilter>();
            if (box != null)
                SetBounds(box.center, box.size);
            else if (sphere != null)
            {
                shape = Shape.Sphere;
                SetBounds(sphere.center, 2 * sphere.radius * Vector3.one);
            }
            else if (filter != null && filter.sharedMesh != null && !IsBatched())
                SetBounds(filter.sharedMesh.bounds.center, filter.sharedMesh.bounds.size);
            else
            {
                Debug.LogError($"'{Label}' has nothing to take its size from, so Local Size is used. "
                    + "Add a box collider, or set the size and switch off Fit On Enable.", this);
            }
        }

        // Static batching replaces the mesh with one of the whole batch.
        bool IsBatched()
        {
            var meshRenderer = GetComponent<Renderer>();
            return meshRenderer != null && meshRenderer.isPartOfStaticBatch;
        }

        void SetBounds(Vector3 centre, Vector3 size)
        {
            localCentre = centre;
            localSize = size;
        }
    }
}
