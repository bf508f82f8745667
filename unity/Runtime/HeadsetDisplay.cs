using UnityEngine;

namespace EyetrackVR
{
    /// <summary>Shows a target and lines of text that move with the head, in front of everything else.</summary>
    sealed class HeadsetDisplay
    {
        const float DiscDeg = 1, DotDeg = 0.25f;
        const int OverlayQueue = 4000;
#if UNITY_2022_2_OR_NEWER
        const string FontFile = "LegacyRuntime.ttf";
#else
        const string FontFile = "Arial.ttf";
#endif

        GameObject target;
        TextMesh text;
        Material discMaterial, dotMaterial;

        // Its shader is unlit, ignores depth and is in every build.
        static Font BuiltInFont => Resources.GetBuiltinResource<Font>(FontFile);

        /// <summary>Shows the prefab, or else a white disc with a black dot, at the same visual angle at any distance.</summary>
        public void ShowTarget(Transform head, Vector3 localM, GameObject prefab)
        {
            if (target == null)
                target = prefab != null ? Object.Instantiate(prefab) : NewTarget();
            target.transform.SetParent(head, false);
            target.transform.localPosition = localM;
            target.transform.localScale = localM.magnitude * (prefab != null ? prefab.transform.localScale : Vector3.one);
            target.SetActive(true);
        }

        public void HideTarget()
        {
            if (target != null)
                target.SetActive(false);
        }

        public void ShowText(Transform head, string words)
        {
            if (words != "")
            {
                if (text == null)
                    text = NewText();
                text.transform.SetParent(head, false);
            }
            if (text != null)
                text.text = words;
        }

        public void Destroy()
        {
            foreach (Object made in new Object[] { target, text != null ? text.gameObject : null, discMaterial, dotMaterial })
            {
                if (made != null)
                    Object.Destroy(made);
            }
        }

        GameObject NewTarget()
        {
            if (discMaterial == null)
            {
                discMaterial = new Material(BuiltInFont.material.shader) { color = Color.white, renderQueue = OverlayQueue };
                dotMaterial = new Material(BuiltInFont.material.shader) { color = Color.black, renderQueue = OverlayQueue + 1 };
            }
            var made = new GameObject("eyetrack_vr target");
            AddBall(made.transform, DiscDeg, discMaterial);
            AddBall(made.transform, DotDeg, dotMaterial);
            return made;
        }

        static void AddBall(Transform parent, float diameterDeg, Material material)
        {
            GameObject ball = GameObject.CreatePrimitive(PrimitiveType.Sphere);
            ball.GetComponent<SphereCollider>().enabled = false;
            ball.GetComponent<MeshRenderer>().sharedMaterial = material;
            ball.transform.SetParent(parent, false);
            ball.transform.localScale = diameterDeg * Mathf.Deg2Rad * Vector3.one;
        }

        static TextMesh NewText()
        {
            var made = new GameObject("eyetrack_vr guidance").AddComponent<TextMesh>();
            made.font = BuiltInFont;
            made.GetComponent<MeshRenderer>().sharedMaterial = made.font.material;
            made.anchor = TextAnchor.MiddleCenter;
            made.alignment = TextAlignment.Center;
            made.richText = false;
            made.fontSize = 64;
            made.characterSize = 0.007f;  // lines of about 2° at this distance
            made.transform.localPosition = new Vector3(0, 0, 1.2f);
            return made;
        }
    }
}
